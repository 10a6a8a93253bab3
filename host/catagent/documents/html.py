"""Converts HTML to Markdown."""


def to_markdown(html: str, url: str | None = None, excluded: list[str] | None = None) -> str:
    """`excluded` lists CSS selectors. If it is given, other navigation and clutter is removed too."""
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        # Some sites wrap the whole page in a form.
        preprocessing=PreprocessingOptions(enabled=bool(excluded), remove_forms=False),
        exclude_selectors=[*(excluded or ()), "svg", "iframe", 'img[src^="data:"]'],
        extract_metadata=False,
        compact_tables=True,
        base_url=url,
    )
    return (convert(html, options).content or "").strip()
