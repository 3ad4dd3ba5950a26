# What the jobs need under `--sdm conda`. They import triflare itself from beside the workflow.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - astropy==8.0.3
      - finufft==2.6.0
      - h5py==3.16.0
      - hdf5plugin==7.1.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numba==0.62.1
      - numpy==2.3.5
      - pandas==2.3.3
      - python-casacore==3.8.1
      - pyuvdata==3.2.9
      - scipy==1.17.1
      - snakemake==9.27.2
      - threadpoolctl==3.8.0
      - torch==2.13.0
      - tqdm==4.70.2
      - casadata==2025.9.22
      - casatools==6.7.0.31
