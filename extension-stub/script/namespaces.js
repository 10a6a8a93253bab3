/** @type {MakePart} What `@grant CAT.agent.NAME` gives. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/runtime.js
const catagentNamespaces = (link) => ({
  offers: {
    "CAT.agent.conversation": CatagentConversation.namespace(link),

    "CAT.agent.model": {
      list: () => link.call("model.list", {}),
      get: (/** @type {unknown} */ id) => link.call("model.get", { id: id ?? "" }),
      getDefault: () => link.call("model.getDefault", {}),
      getSummary: () => link.call("model.getSummary", {}),
    },

    "CAT.agent.skills": {
      list: () => link.call("skills.list", {}),
      get: (/** @type {unknown} */ name) => link.call("skills.get", { name }),
      /** @type {(skillMd: unknown, scripts: unknown, references: unknown) => Promise<unknown>} */
      install: (skillMd, scripts, references) =>
        link.call("skills.install", { skillMd, scripts, references }),
      remove: (/** @type {unknown} */ name) => link.call("skills.remove", { name }),
      /** @type {(skillName: unknown, scriptName: unknown, params: unknown) => Promise<unknown>} */
      call: (skillName, scriptName, params) =>
        link.call("skills.call", { skillName, scriptName, params }).then(catagentBlobs.unpack),
    },
  },
});
