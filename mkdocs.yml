# `mkdocs serve` shows the manual as a site. It needs the extra `docs`.
site_name: bdi
site_description: Belief-desire-intention agents in Python
strict: true
use_directory_urls: false  # so that the built site can be opened from a folder
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site_hooks.py]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}

markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - {name: mermaid, class: mermaid, format: !!python/name:pymdownx.superfences.fence_code_format }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Writing agents:
          - guides/managed-goals.md
          - guides/changes.md
          - guides/time.md
          - guides/values.md
          - guides/interruptions.md
          - guides/jason.md
      - Several agents:
          - guides/multi-agent.md
          - guides/cooperation.md
          - guides/recognition.md
      - In production:
          - guides/embedding.md
          - guides/durable.md
          - guides/snapshots.md
          - guides/nodes.md
          - guides/trust.md
          - guides/console.md
          - guides/opentelemetry.md
      - Testing and debugging:
          - guides/testing.md
          - guides/why.md
          - guides/check.md
          - guides/debugging.md
          - guides/view.md
          - guides/graph.md
          - guides/editors.md
      - Simulation:
          - guides/worlds.md
          - guides/experiments.md
          - guides/adapters.md
  - Recipes:
      - recipes/pay-once.md
      - recipes/wait-for-a-person.md
      - recipes/retry.md
      - recipes/every-event.md
      - recipes/debounce.md
      - recipes/three-failures.md
      - recipes/daily-schedule.md
      - recipes/shared-lock.md
      - recipes/emergency.md
      - recipes/call-a-tool.md
      - recipes/fastapi.md
      - recipes/deploy.md
  - Reference:
      - reference/language.md
      - reference/agentspeak-extras.md
      - reference/standard-library.md
      - reference/lifecycle.md
      - reference/api.md
      - reference/classes.md
      - reference/command-line.md
      - reference/traces.md
      - reference/limits.md
      - glossary.md
      - Changelog: changelog.md
  - Background:
      - background/comparison.md
      - background/performance.md
      - background/stores.md
      - background/nodes.md
      - background/accuracy.md
      - background/evaluation.md
      - background/tileworld.md
      - background/vacuum.md
      - background/field-visits.md
      - background/paper.md
      - architecture.md
