pipelines:
  presubmit:
    description: What a change must pass.
    stages:
      pycpp: {changed: true}  # Only what it can affect.
  continuous:
    description: Everything, after a merge.
    stages:
      pycpp: {}
