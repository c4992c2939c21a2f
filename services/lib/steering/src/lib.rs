//! Rosters: which filter instances a prefix's traffic goes to.
