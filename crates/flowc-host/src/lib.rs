//! Answers the effects of runs.
