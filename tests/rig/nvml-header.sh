#!/bin/bash
# usage: nvml-header.sh DIRECTORY
# Installs NVIDIA's nvml.h there from conda-forge, if micromamba is here. One test needs it.
if [[ ! -d $1 ]] && command -v micromamba >/dev/null; then
    echo "Installing with micromamba, in $1: cuda-nvml-dev"
    micromamba create --quiet -y -p "$(realpath -m "$1")" -c conda-forge --no-deps cuda-nvml-dev >/dev/null || rm -rf "$1"
fi
