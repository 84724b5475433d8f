"""The classical beamformers that reviewers ask for. Both are causal block processors."""
