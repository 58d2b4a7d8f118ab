# Built by scripts/docs. Pages are named by their path in the repository; see docs/site/pages.py.
site_name: vtm-bullet
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site also opens from a folder
watch: [README.md, hw, vtm_bullet]

nav:
  - Home: README.md
  - Installing: docs/installing.md
  - Guides:
      - Brakes in PyBullet: docs/sandbox-guide.md
      - A stopping report: docs/estop-guide.md
      - A cell: docs/cell-guide.md
      - From the mock to a board: docs/bench-guide.md
  - Simulation:
      - The plugin: docs/plugin.md
      - Bodies, springs and clutches: docs/mechanisms.md
      - Contacts: docs/contacts.md
      - Robots: docs/robots.md
      - Scenarios: docs/scenarios.md
      - Examples: docs/examples.md
      - Many stops: docs/sweep.md
      - Physics: docs/physics.md
      - Müller's experiments: docs/experiments.md
  - Emergency stops:
      - Studies: docs/estop.md
      - The cell: docs/cell.md
      - Verdicts and doubts: docs/verdicts.md
      - The maker's table: docs/published.md
      - Motion files: docs/motion-files.md
      - Between a program's rows: docs/programs.md
      - Worst case and odds: docs/worst-case.md
      - The predictor: docs/predictor.md
      - Calibration: docs/calibration.md
  - The bench:
      - Driving a rig: docs/rig.md
      - The instrument: docs/instrument.md
      - Modbus and network ports: docs/modbus.md
      - Hardware: hw/README.md
      - Wiring: hw/wiring.md
      - Protocol: hw/protocol.md
  - Planning:
      - Controllability: docs/controllability.md
      - The linkage: docs/linkage.md
      - The ball: docs/plate-ball.md
  - Reference:
      - Python: docs/reference.md
      - Commands: docs/commands.md
      - Glossary: docs/glossary.md
      - Validation: docs/validation.md
      - Performance: docs/performance.md
      - Architecture: docs/architecture.md

theme:
  name: material
  font: false  # The default fonts come from the network.
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [docs/site/style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 2
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as Git hosts make anchors

hooks: [docs/site/pages.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site/fields.py]
            docstring_style: google
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            line_length: 90
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
