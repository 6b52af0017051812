site_name: shallownet
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            members_order: source
            docstring_options: {warn_unknown_params: false, warnings: false}
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Tutorials:
      - A first fit: index.md
      - Calibrating a sensor, down to C: calibration.md
      - Finding the equation: equation.md
      - Catching rare failures: classes.md
      - Leaving MATLAB: matlab.md
      - From bounds to an optimum: design.md
      - A designed experiment: experiments.md
      - A standard curve: standard-curve.md
      - Curves and spectra: curves.md
      - A system with memory: dynamic.md
      - Backpropagation by hand: backprop-by-hand.md
  - How to:
      - Use the app: app.md
      - Read a table: tables.md
      - Fit a formula: formulas.md
      - Read the report: report.md
      - Export a model: export.md
      - Fit large data: large-data.md
      - Bring a scikit-learn model: scikit-learn.md
      - Diagnose a fit: diagnostics.md
      - Draw plots: plots.md
      - Teach with the playground: playground.md
  - Explanation:
      - The error on new data: new-data.md
      - Intervals: intervals.md
      - Which model: choosing.md
      - Neural networks: mlp.md
      - Backpropagation: backprop.md
      - Least squares: least-squares.md
      - RBF networks: rbf.md
      - The perceptron, LMS and RLS: online.md
      - TD learning: td.md
      - Gallery: gallery.md
  - Reference:
      - Command line: command-line.md
      - API: api.md
      - Model file: model-file.md
      - Limits: limits.md
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md
      - Glossary: glossary.md
      - References: references.md
