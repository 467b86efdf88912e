"""The Gibbs sampler that auto, block-tt, cp and tucker share."""
