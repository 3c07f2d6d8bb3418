# python examples/proteogenomics/build.py CPTAC_FOLDER FILES
# heldout challenge import examples/proteogenomics/challenge.yaml --files FILES
slug: proteogenomics
title: Proteogenomics challenge
summary: Predict the proteins and phosphosites of tumours from their genomes and transcriptomes.
visibility: public
description: |
  Measuring a tumour's proteome is slow and costly. How much of it follows from what is cheaper to measure?
  This challenge follows the NCI-CPTAC DREAM Proteogenomics Challenge, on public CPTAC cohorts.

  Each task gives features for all tumours, and the targets for the training tumours. Predict the targets of
  the others. The score is Pearson's r across the test tumours, averaged over targets. The combined board
  ranks teams by their mean rank in the three tasks.
rules: |
  The cohorts are public, so the answers can be looked up. Use only the files of this challenge.
pages:
  - slug: sources
    title: Sources
    body: |
      The tumours were measured by the Clinical Proteomic Tumor Analysis Consortium (CPTAC). These are not the
      DREAM challenge's own files. They come from:

      - ovarian: the iProFun package (songxiaoyu/iProFun);
      - endometrial: the `cptac` Python package, version 0.4.1;
      - breast: vjcitn/brcaProteo, ruggleslab/blacksheepr and topherconley/neta-bcpls;
      - transcription factors: Lambert et al. 2018, through aertslab/pySCENIC.
tasks:
  - slug: ovarian-proteins
    title: Ovarian proteins, across laboratories
    description: Learn from the tumours that PNNL measured, and predict other tumours, measured at JHU.
    kind: regression
    gold: ovarian-proteins/gold.tsv.gz
    data:
      - {file: ovarian-proteins/mrna.tsv.gz, role: mrna, description: mRNA levels}
      - {file: ovarian-proteins/cna.tsv.gz, role: cna, description: Copy numbers}
      - {file: ovarian-proteins/target.tsv.gz, role: target, description: Training proteins}
      - &tfs {file: tfs.txt, role: tfs, description: Human transcription factors}
    baselines: &baselines
      - {method: single}
      - {method: ardigen}
      - {method: community}
    phases: &phases
      - {slug: leaderboard, title: Leaderboard, opens: 2025-01-01T00:00:00, feedback: guarded}
  - slug: endometrial-proteins
    title: Endometrial proteome
    description: Predict the whole proteome from 56,000 mRNA and copy-number features.
    kind: regression
    gold: endometrial-proteins/gold.tsv.gz
    data:
      - {file: endometrial-proteins/mrna.tsv.gz, role: mrna, description: mRNA levels}
      - {file: endometrial-proteins/cna.tsv.gz, role: cna, description: Copy numbers}
      - {file: endometrial-proteins/target.tsv.gz, role: target, description: Training proteins}
      - *tfs
    baselines: *baselines
    phases: *phases
  - slug: breast-phosphosites
    title: Breast phosphosites
    description: Predict phosphosites from proteins, mRNA and copy numbers.
    kind: regression
    gold: breast-phosphosites/gold.tsv.gz
    data:
      - {file: breast-phosphosites/mrna.tsv.gz, role: mrna, description: mRNA levels}
      - {file: breast-phosphosites/cna.tsv.gz, role: cna, description: Copy numbers}
      - {file: breast-phosphosites/protein.tsv.gz, role: protein, description: Protein levels}
      - {file: breast-phosphosites/target.tsv.gz, role: target, description: Training phosphosites}
      - *tfs
    baselines: *baselines
    phases: *phases
