"""What a script's header lets it do, in words for the user."""

from catagent.net.addresses import host_of
from catagent.permissions.dialogs import Section
from catagent.permissions.grants import describe_grants
from catagent.userscripts.header import Header


def describe(header: Header) -> list[Section]:
    url_rules = header.url_rules
    lists = {
        "Runs on": url_rules.matches + url_rules.includes,
        "Except on": url_rules.exclude_matches + url_rules.excludes,
        "May": ["read and change the pages it runs on", *describe_grants(header.grants)],
        "Connects to": ["any public site" if host == "*" else host for host in header.connects],
        "Downloads": [url[:200] for url in header.downloads],
    }
    return [Section(heading, items) for heading, items in lists.items() if items]


def added_access(old: Header, new: Header) -> list[str]:
    """What the user has not approved yet."""
    was, will = old.url_rules, new.url_rules

    def added(before: list[str], after: list[str]) -> list[str]:
        return [each for each in dict.fromkeys(after) if each not in before]

    def download_hosts(header: Header) -> list[str]:
        return [host for url in header.downloads if (host := host_of(url))]

    return [
        *(f"May {words}" for words in describe_grants(added([*old.grants], [*new.grants]))),
        *(f"Runs on {place}" for place in added(was.matches + was.includes, will.matches + will.includes)),
        *(
            f"No longer stays off {place}"
            for place in added(will.exclude_matches + will.excludes, was.exclude_matches + was.excludes)
        ),
        *(["Runs in frames too"] if "noframes" in old.values and "noframes" not in new.values else []),
        *(f"Connects to {host}" for host in added(old.connects, new.connects)),
        *(f"Downloads from {host}" for host in added(download_hosts(old), download_hosts(new))),
    ]
