"""The passes between a traced graph and its instructions. pipeline.py has their order."""
