# Publishes the stored runs as a site on GitHub Pages, in place of any other site of the repository.
# Copy this to .github/workflows/, name your copy of benchbot with `benchbot init --action`,
# and choose "GitHub Actions" as the source in the repository's Pages settings.
name: Dashboard

on:
  schedule:
    - cron: 47 */3 * * *
  workflow_dispatch:

permissions: {}

# Each run publishes the whole history, so only the latest that waits is needed.
concurrency:
  group: pages

jobs:
  build:
    name: Build
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read # the config and the stored runs
    steps:
      - id: site
        uses: OWNER.invalid/benchbot@COMMIT # zizmor: ignore[unpinned-uses] `benchbot init --action OWNER/REPO@COMMIT` sets this
        with:
          stage: dashboard
      - uses: actions/upload-pages-artifact@v5 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          path: ${{ steps.site.outputs.report-dir }}

  deploy:
    name: Deploy
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write # the site
      id-token: write # shows Pages that the site comes from this workflow
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5 # zizmor: ignore[unpinned-uses] GitHub's own action
