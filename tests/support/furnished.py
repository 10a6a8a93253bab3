"""A data folder with one model and one script. Copying it is much quicker than running the commands again."""

from support.home import ALL_GRANTS, userscript

_made = {}


def furnish(home, provider, *flags, grants=ALL_GRANTS):
    """Add the model "m" and the script "test", and return the script's id."""
    key = None if home.data.exists() else (provider.url, flags, tuple(grants))
    database = home.data / "catagent.db"
    if key in _made:
        script_id, content = _made[key]
        home.data.mkdir()
        database.write_bytes(content)
        return script_id
    home.add_model("m", provider.url)
    script_id = home.add_script("test", userscript("test", grants=grants), *flags)
    if key:
        _made[key] = (script_id, database.read_bytes())
    return script_id
