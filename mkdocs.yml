site_name: metric-workbench
site_dir: build/manual
use_directory_urls: false  # so that the pages also work when opened as files
strict: true
not_in_nav: figures/tables/*
validation:
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from elsewhere
hooks:
  - docs/mkdocs_hooks.py
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            extensions:
              - docs/mkdocs_griffe.py
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
