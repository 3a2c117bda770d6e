#!/usr/bin/env bash
# each_release.sh 'ARGUMENTS' UNILAB:UNISIM[:MUJOCO]... runs Python with those arguments on each set of versions.
# In the arguments, {} stands for UniLab's version.
# Each is installed in a folder of its own, in front of the environment that has Numba, torch and MuJoCo.
set -uo pipefail
python=.venv-unilab-numba/bin/python
arguments=$1
shift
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
  TORCHDYNAMO_DISABLE=1 PYTHONPATH=$folder $python ${arguments//'{}'/$unilab} || status=1
done
exit $status
