// ==SkillScript==
// @name        search_issues
// @description Search the issues and pull requests of one repository
// @param       repository string [required] Such as "python/cpython"
// @param       words string [required] What to look for
// @param       state string[open,closed] Only return issues in this state
// @timeout     30
// ==/SkillScript==

const terms = [`repo:${args.repository}`, args.state && `state:${args.state}`, args.words];
const query = new URLSearchParams({ q: terms.filter(Boolean).join(" "), per_page: CAT_CONFIG.LIMIT });
const response = await fetch(`${CAT_CONFIG.API_URL}/search/issues?${query}`, {
  headers: CAT_CONFIG.TOKEN ? { authorization: `Bearer ${CAT_CONFIG.TOKEN}` } : {},
});
const answer = await response.json();
if (!response.ok) throw new Error(`GitHub answered ${response.status}: ${answer.message}`);

return {
  total: answer.total_count,
  issues: answer.items.map(({ title, state, html_url, body }) => ({
    title,
    state,
    url: html_url,
    start: (body ?? "").slice(0, 300),
  })),
};
