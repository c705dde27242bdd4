title: Libraries

# Each library keeps its own suites. Runners can be set only here.
include: projects/*/benchbot.yml
