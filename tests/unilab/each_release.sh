#!/usr/bin/env bash
# Runs stock against swapped on each UNILAB:UNISIM pair of versions, and prints what the release gets.
# Each is installed in a folder of its own, in front of the environment that has torch and MuJoCo.
set -uo pipefail
python=.venv-unilab-torch/bin/python
status=0
for pair in "$@"; do
  folder=build/unilab-${pair%:*}
  if [ ! -d "$folder" ]; then
    $python -m pip install -q --no-deps --target "$folder" "unilab==${pair%:*}" "unisim-core==${pair#*:}"
    # its trainer and its MuJoCo runtime, at the versions that it pins
    sed -nE 's/^Requires-Dist: ((unilab-rl|mujoco-uni-runtime|mjbatch-uni)[^ ;]*).*/\1/p' "$folder"/unilab-*/METADATA |
      sort -u | xargs -r $python -m pip install -q --no-deps --target "$folder"
  fi
  TORCHDYNAMO_DISABLE=1 PYTHONPATH=$folder $python -m tests.unilab.rollout mujoco || status=1
done
exit $status
