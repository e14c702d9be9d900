"""A MkDocs hook that builds the README and the changelog too, so that their links are checked.

Both lie outside docs/. Links to and from them are written as a git host needs them, and are
shortened here by one folder.
"""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent
# MkDocs would take a page called README.md for a second index.md.
PAGE_NAMES = {"README.md": "overview.md", "CHANGELOG.md": "CHANGELOG.md"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for file_name, page_name in PAGE_NAMES.items():
        markdown = (ROOT / file_name).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, page_name, content=markdown))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return markdown.replace("../CHANGELOG.md", "CHANGELOG.md")
