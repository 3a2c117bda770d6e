#!/usr/bin/env bash
# Runs stock against swapped on each UNILAB:UNISIM[:MUJOCO] set of versions, and prints what the release gets.
# Each is installed in a folder of its own, in front of the environment that has Numba, torch and MuJoCo.
set -uo pipefail
python=.venv-unilab-numba/bin/python
status=0
for versions in "$@"; do
  IFS=: read -r unilab unisim mujoco <<<"$versions"
  folder=build/unilab-$unilab
  if [ ! -d "$folder" ]; then
    $python -m pip install -q --no-compile --no-deps --target "$folder" "unilab==$unilab" "unisim-core==$unisim" ${mujoco:+"mujoco==$mujoco"}
    # its trainer and its MuJoCo runtime, at the versions that it pins
    sed -nE 's/^Requires-Dist: ((unilab-rl|mujoco-uni-runtime|mjbatch-uni)[^ ;]*).*/\1/p' "$folder"/unilab-*/METADATA |
      sort -u | xargs -r $python -m pip install -q --no-compile --no-deps --target "$folder"
  fi
  algos=(ppo)
  [ "$unilab" = 1.3.4 ] && algos+=(flashsac) # it has two motion commands, and this config takes the torch one
  for algo in "${algos[@]}"; do
    TORCHDYNAMO_DISABLE=1 PYTHONPATH=$folder $python -m tests.unilab.rollout "$algo" || status=1
  done
done
exit $status
