# vtm-bullet from conda-forge, which has PyBullet built for more machines and Pythons than PyPI has.
# In a clone: conda env create -f environment.yml
name: vtm-bullet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - contourpy>=1.2
  - ezdxf>=1.3
  - jinja2>=3.1
  - llvmlite>=0.45
  - loky>=3.4
  - matplotlib-base>=3.8.4
  - numba>=0.62
  - numpy>=2.0
  - pillow>=10.1
  - platformdirs>=4
  - plotly>=6
  - pybullet>=3.25  # How conda-forge spells 3.2.5.
  - pycollada>=0.8
  - pyserial>=3.5
  - pyyaml>=6
  - scikit-image>=0.24
  - scipy>=1.15
  - shapely>=2.1
  - tqdm>=4.66
  - trimesh>=5.0
  # The extras "analysis" and "cluster".
  - casadi>=3.6
  - distributed>=2024.7
  - pip
  # The project itself. It brings cobs, rosbags and xacrodoc from PyPI.
  - pip:
      - .[ros,xacro]
