site_name: graphsparse
site_dir: build/docs
use_directory_urls: false # so that the pages also open as files
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Guides:
      - Find the missing links in a table: predictor.md
      - Recommend items: recommend.md
      - Complete a knowledge graph: knowledge.md
      - Serve predictions: serving.md
      - Choose a method: methods.md
      - Train a model: training.md
      - Port a PyG pipeline: pyg.md
      - Port NCN's code: migrating.md
      - Train with relations: relations.md
      - Train on a timed graph: timed.md
      - Go beyond memory: scaling.md
  - Topics:
      - Operations: operations.md
      - Scores and several hops: scores.md
      - Sampling: sampling.md
      - PyG transforms and loaders: loaders.md
      - COO tensors: coo.md
      - Neural models: models.md
      - The command line: cli.md
      - Reading your own files: files.md
      - Devices and back ends: devices.md
  - Figures and limits:
      - Accuracy: accuracy.md
      - Performance: performance.md
      - Limits: limits.md
  - API reference:
      - All names: reference/index.md
      - reference/predictors.md
      - reference/graphs.md
      - reference/structure.md
      - reference/scores.md
      - reference/sampling.md
      - reference/splits.md
      - graphsparse.scorers: reference/scorers.md
      - graphsparse.metrics: reference/metrics.md
      - graphsparse.io: reference/io.md
      - graphsparse.pyg: reference/pyg.md
      - graphsparse.nn: reference/nn.md
      - graphsparse.runs: reference/runs.md
      - graphsparse.distributed: reference/distributed.md
      - graphsparse.coo: reference/coo.md
      - graphsparse.compat: reference/compat.md
  - Architecture and contributing: architecture.md
not_in_nav: /source/
exclude_docs: /_hooks/
hooks:
  - docs/_hooks/repository.py
  - docs/_hooks/names.py
watch: [README.md, graphsparse]

theme:
  name: material
  font: false # the pages load nothing from another host
  icon:
    logo: material/graph-outline
  features: [navigation.sections, navigation.footer, toc.follow]
  palette:
    primary: blue grey
extra_css: [reference/style.css]

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub makes, so that one link serves both.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - autorefs:
      link_titles: false
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            annotations_path: source # nx.Graph is not Graph
            extensions: [docs/_hooks/docstrings.py]
            docstring_options:
              returns_multiple_items: false
              # tests/test_docstrings.py checks the names, which may share a line.
              warn_unknown_params: false
              warn_missing_types: false
            docstring_section_style: spacy
            filters: ["!^_"]
            group_by_category: false
            inherited_members: true
            line_length: 88
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
