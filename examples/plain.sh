#!/bin/bash
# Runs a cryo-EM program that slurm-cryo knows, and cancels it if it is certainly stuck for half an hour:
#   sbatch --gres=gpu:1 --cryo-type=train plain.sh cryodrgn train_vae particles.mrcs -o out
# The filter gives it one node, and CPUs to suit its GPUs.
#SBATCH --mem=16G
#SBATCH --cryo-stall=30m --cryo-on-stall=cancel --cryo-gpu-busy=wait:10m

"$@"
