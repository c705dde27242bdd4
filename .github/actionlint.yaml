paths:
  "**/*.yml":
    ignore:
      # GitHub has this key; actionlint 1.7.12 does not know it yet.
      - unexpected key "cache-mode" for "workflow" section
