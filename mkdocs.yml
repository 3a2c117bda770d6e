# `make docs` gathers the pages in build/pages, at the places that they have in the repository.
site_name: motrix-native
docs_dir: build/pages
site_dir: build/site
use_directory_urls: false
strict: true

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            docstring_options: { warnings: false }
            filters: ["!^_", "^__call__$", "^_process$", "^_reset$"]

nav:
  - Home: README.md
  - With a host:
      - wiki/motrixlab.md
      - wiki/mujoco-batch.md
      - wiki/unilab.md
      - wiki/editing.md
      - wiki/compare.md
      - wiki/tuned-physics.md
  - Without a host:
      - wiki/policies.md
      - wiki/evaluating.md
      - wiki/env.md
      - wiki/clips.md
      - wiki/writing-a-term.md
      - wiki/tracing.md
      - wiki/numbers.md
      - wiki/tracking.md
      - wiki/actions.md
      - wiki/kernels.md
  - Reference:
      - wiki/api.md
      - wiki/performance.md
      - wiki/threads.md
      - wiki/formats.md
      - wiki/host-versions.md
      - CHANGELOG.md
  - Development:
      - wiki/architecture.md
      - CONTRIBUTING.md
