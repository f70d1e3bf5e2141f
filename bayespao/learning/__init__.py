"""PAO: gathering statistics, certificates, and learning while doing."""
