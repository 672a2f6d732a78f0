# The same packages as pyproject.toml with its dask and onnx extras; a test keeps the two alike.
name: plylab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - anywidget>=0.9
  - cloudpickle>=3
  - deap>=1.4
  - distributed>=2024.8
  - filelock>=3.16
  - ipykernel>=6.17,!=7.0.*
  - ipywidgets>=7.7
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - matplotlib-base>=3.9
  - nbconvert-core>=7.16
  - numba>=0.61,<0.69
  - numpy>=1.26
  - onnx>=1.17
  - onnxruntime>=1.20
  - onnxscript>=0.5.4
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10
  - platformdirs>=4
  - psutil>=5.9
  - pytorch>=2.10
  - safetensors>=0.4
  - scipy>=1.13
  - seaborn>=0.13
  - tqdm>=4.66
  - pip
  - pip:
      - choix>=0.3.5
      - latex2mathml>=3.77
      - pysgf>=1
