site_name: Biomedical concept linker
site_dir: build/manual
use_directory_urls: false
strict: true

theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from another host.
  navigation_depth: 3

hooks: [docs/root_pages.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: /overview.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - mkdocs-click

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            show_signature_annotations: true
            separate_signature: true
            members_order: source
            filters: ["!^_", "^__call__$"]

nav:
  - Start:
      - index.md
      - installing.md
      - CHANGELOG.md
  - Tutorials:
      - tutorials/first-links.md
      - tutorials/coding-with-meddra.md
      - tutorials/finding-a-cohort.md
  - How-to guides:
      - how-to/build-an-index.md
      - how-to/code-a-sheet.md
      - how-to/annotate-notes.md
      - how-to/link-mentions.md
      - how-to/use-python.md
      - how-to/serve-over-http.md
      - how-to/serve-fhir.md
      - how-to/connect-an-assistant.md
      - how-to/exchange-mappings.md
      - how-to/teach-new-names.md
      - how-to/evaluate-and-train.md
      - how-to/choose-an-encoder.md
      - how-to/run-a-server.md
      - how-to/update-an-index.md
      - how-to/promote-a-release.md
      - how-to/back-up-and-recover.md
      - how-to/upgrade.md
      - how-to/run-the-benchmarks.md
      - how-to/contribute.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/http-api.md
      - direct-read.md
      - reference/sources.md
      - reference/tables.md
      - reference/results.md
      - reference/coded-sheets.md
      - reference/annotation.md
      - reference/assertions.md
      - reference/matching.md
      - reference/terminology.md
      - reference/rewrites.md
      - reference/encoders.md
      - reference/training.md
      - reference/settings.md
      - reference/failures.md
      - reference/glossary.md
  - Explanation:
      - explanation/method.md
      - explanation/accuracy.md
      - explanation/performance.md
      - explanation/unproven.md
      - explanation/privacy.md
      - explanation/architecture.md
