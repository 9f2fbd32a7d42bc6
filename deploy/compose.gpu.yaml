# Gives the GPU worker one NVIDIA GPU. Without this file it embeds and trains on the CPU.
services:
  gpu-worker:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
