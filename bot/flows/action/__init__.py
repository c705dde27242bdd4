"""The action's stages: plan what an event asks for, run one job of that, report on all jobs."""
