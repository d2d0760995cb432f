site_name: pytest-leakage
site_description: Turn privacy claims into tests.
strict: true
use_directory_urls: false  # So that the built site opens from disk too.
exclude_docs: /generators/

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/binary.md
      - guides/library.md
      - guides/service.md
      - guides/constant-time.md
      - guides/differential-privacy.md
      - guides/graph.md
      - guides/verdicts.md
      - guides/observers.md
      - guides/design.md
      - guides/reports.md
  - Reference:
      - reference/options.md
      - reference/python/leakage.md
      - reference/python/targets.md
      - reference/python/observers.md
      - reference/python/services.md
      - reference/python/constant-time.md
      - reference/python/differential-privacy.md
      - reference/python/graphs.md
      - reference/python/designs.md
      - reference/json.md
      - reference/spec-files.md
      - reference/trace-files.md
      - reference/saved-traces.md
      - reference/graph-files.md
      - reference/limits.md
  - Methods:
      - methods/leakage.md
      - methods/constant-time.md
      - methods/differential-privacy.md
      - methods/graphs.md
      - methods/designs.md
      - methods/benchmarks.md
      - methods/architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another host.
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true

hooks:
  - docs/generators/options_table.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/generators/asserting_twins.py]
            docstring_section_style: list
            members: false
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
