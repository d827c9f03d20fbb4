# The manual as a site: `make docs`.
site_name: Tegel
site_description: A C++20 library for GPU kernels over layout-typed tensors
site_dir: build/site
use_directory_urls: false
hooks: [scripts/manual/hooks.py]
extra_css: [style.css]

theme:
  name: material
  font: false # nothing is fetched from another host
  icon:
    logo: material/view-grid
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.integrate]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

plugins:
  - search:
      # So that `ops::matmul(q, a, b, c)` is found by `matmul`.
      separator: '[\s\-,:;!=\[\](){}"/.*]+|&[lg]t;|&amp;'

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

# Under --strict, a page that is not listed below or a broken link fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Learn:
      - tutorial.md
      - puzzles.md
      - Coming from:
          - CUDA: from-cuda.md
          - Triton: from-triton.md
          - Mojo: from-mojo.md
          - OpenCL: from-opencl.md
          - Brook: from-brook.md
      - matmul.md
  - Do:
      - building.md
      - Write kernels:
          - tensors.md
          - kernels.md
          - tiles.md
          - runtime.md
          - vectors.md
          - layouts.md
          - clusters.md
          - hopper.md
      - Use and write ops:
          - streams.md
          - ops.md
          - training.md
          - writing-ops.md
      - Find bugs and slow code:
          - checker.md
          - profile.md
          - plain-cuda.md
      - python.md
      - opencl.md
      - tensara.md
  - Look up:
      - quick-reference.md
      - reference.md
      - The tegel program: command-line.md
      - benchmarks.md
      - changelog.md
  - Contribute:
      - architecture.md
      - contributing.md
