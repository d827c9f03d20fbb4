"""Lets MkDocs build the manual from pages that are written to be read in the checkout.

The README becomes the home page. The changelog and the examples become pages too, so every link works on the site.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
EXAMPLES = ROOT / "examples"
TOP_PAGES = {"index.md": ROOT / "README.md", "changelog.md": ROOT / "CHANGELOG.md"}
LANGUAGES = {".cpp": "cpp", ".hpp": "cpp", ".cu": "cuda", ".py": "python"}
UNSEARCHED = "---\nsearch:\n  exclude: true\n---\n"


def page_of(path: Path) -> str:
    """Where a file or a folder of the checkout lies among the site's pages."""
    if path.is_relative_to(EXAMPLES):
        return f"{path.relative_to(ROOT)}/index.md"
    return next((page for page, source in TOP_PAGES.items() if source == path), os.path.relpath(path, DOCS))


def is_example(path: Path) -> bool:
    return any(map(is_example, path.iterdir())) if path.is_dir() else path.suffix in LANGUAGES


def example_page(path: Path) -> str:
    if path.is_dir():
        body = "".join(f"- [{one.name}]({one.name}/index.md)\n" for one in sorted(path.iterdir()) if is_example(one))
    else:
        body = f"```{LANGUAGES[path.suffix]}\n{path.read_text(encoding='utf-8')}```\n"
    return f"{UNSEARCHED}# {path.relative_to(ROOT)}\n\n{body}"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for page, source in TOP_PAGES.items():
        files.append(File.generated(config, page, abs_src_path=str(source)))
    for path in filter(is_example, [EXAMPLES, *EXAMPLES.rglob("*")]):
        unlisted = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, page_of(path), content=example_page(path), inclusion=unlisted))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.abs_src_path is None:
        return markdown
    folder = Path(page.file.abs_src_path).parent

    def relinked(match: re.Match[str]) -> str:
        return f"]({page_of((folder / match[1]).resolve())}"

    markdown = re.sub(r"\]\(((?:\.\./|docs/|examples\b|CHANGELOG\b)[^)#]*)", relinked, markdown)
    # GitHub needs a bar in a table's code escaped, and MkDocs would show the backslash.
    return re.sub(r"^\|.*", lambda row: row[0].replace(r"\|", "|"), markdown, flags=re.MULTILINE)
