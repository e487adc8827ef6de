site_name: ncfast
theme: readthedocs
extra_css: [tables.css]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - gallery.md
  - choosing.md
  - estimators.md
  - tables.md
  - sparse.md
  - defaults.md
  - migrating.md
  - Models:
      - models/linear.md
      - models/mlp.md
      - models/sequence.md
      - models/narx.md
      - models/rbf.md
      - models/kmeans.md
      - models/som.md
      - models/lvq.md
      - models/mixture.md
      - models/ensemble.md
  - Reference:
      - api.md
      - cpp.md
      - file-format.md
      - architecture.md
  - In practice:
      - deployment.md
      - large-data.md
      - performance.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [tools/reference.py]
            docstring_style: numpy
            # Several parameters may share an entry, and most take their types from the signature.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
