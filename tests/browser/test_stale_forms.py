"""The options page's forms for scripts, skills and tasks, left open while something else changes."""

from playwright.sync_api import expect

from support.home import eventually, userscript
from support.skills import entry, write_folder

expect.set_options(timeout=30_000)


def test_a_stale_form_changes_only_what_was_edited(home, launch):
    script = home.add_script("s", userscript("s"), "--trust")
    config = "config:\n  A: {type: text}\n  B: {type: text}"
    home.run("skill", "add", write_folder(home.folder / "k", {"SKILL.cat.md": entry("k", config)}))
    home.run("task", "add", "t", "0 0 1 1 *", "Go")
    browser = launch()
    stale, fresh = (browser.open_page(f"options.html#scripts/{script}") for _ in range(2))

    def save(page, button, **values):
        page.bring_to_front()
        for name, value in values.items():
            page.locator(f"[name={name}]").first.fill(value)
        page.get_by_role("button", name=button, exact=True).first.click()

    expect(stale.get_by_label("Trust it")).to_be_checked()
    fresh.get_by_label("Trust it").uncheck()
    save(fresh, "Save the settings")
    save(fresh, "Save the source", code=userscript("s", "newer()"))
    expect(fresh.get_by_text("Saved.")).to_have_count(2)
    save(stale, "Save the source", code=userscript("s", "stale()"))
    expect(stale.get_by_text("was changed somewhere else")).to_be_visible()
    save(stale, "Save the settings", budget="7")
    save(stale, "Set the value", key="k", value="1")
    expect(stale.locator("td code")).to_have_text("1")
    expect(stale.get_by_label("Source")).to_have_value(userscript("s", "stale()"))
    assert [(s["budget"], s["trusted"]) for s in home.json("script", "list")] == [(7, False)]
    save(fresh, "Save the source", code=userscript("Twice"))
    eventually(lambda: home.json("script", "list")[0]["name"] == "Twice")

    for section, fold, button, first, second in (
        ("Skills", "Settings", "Save the settings", "A", "B"),
        ("Tasks", "Edit", "Save the task", "name", "prompt"),
    ):
        for page in (stale, fresh):
            page.bring_to_front()
            page.get_by_role("link", name=section, exact=True).click()
            page.locator("summary", has_text=fold).click()
            expect(page.locator(f"details [name={first}]")).to_be_visible()
        for page, field in ((fresh, first), (stale, second)):
            save(page, button, **{field: "new"})
            expect(page.get_by_text("Saved.").or_(page.locator("h2", has_text="new"))).to_be_visible()
    assert home.json("skill", "config", "k") == {"A": "new", "B": "new"}
    assert [(task["name"], task["prompt"]) for task in home.json("task", "list")] == [("new", "new")]
