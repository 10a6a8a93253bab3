/** @type {CreateApiPart} CAT.agent.conversation, CAT.agent.model and CAT.agent.skills. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/wrapper.js
const catagentNamespaces = (connection) => ({
  byGrant: {
    "CAT.agent.conversation": CatagentConversation.namespace(connection),

    "CAT.agent.model": {
      list: () => connection.call("model.list", {}),
      get: (/** @type {string=} */ id) => connection.call("model.get", { id: id ?? "" }),
      getDefault: () => connection.call("model.getDefault", {}),
      getSummary: () => connection.call("model.getSummary", {}),
    },

    "CAT.agent.skills": {
      list: () => connection.call("skills.list", {}),
      get: (/** @type {string} */ name) => connection.call("skills.get", { name }),
      /** @type {(skillMd: string, scripts?: ToHost.ScriptFile[], references?: ToHost.ReferenceFile[]) => Promise<FromHost.SkillRecord>} */
      install: (skillMd, scripts, references) =>
        connection.call("skills.install", { skillMd, scripts, references }),
      remove: (/** @type {string} */ name) => connection.call("skills.remove", { name }),
      /** @type {(skillName: string, scriptName: string, params?: Record<string, unknown>) => Promise<unknown>} */
      call: (skillName, scriptName, params) =>
        connection.call("skills.call", { skillName, scriptName, params }).then(catagentBlobs.unpack),
    },
  },
});
