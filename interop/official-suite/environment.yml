# The official suite needs Node 22. The benchmark runs every driver on this one too.
channels:
  - conda-forge
dependencies:
  - nodejs=22.22.3
