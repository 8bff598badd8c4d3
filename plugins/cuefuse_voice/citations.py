"""The works that this plugin's components follow, as BibTeX."""

WHISPER = """@misc{radford2022whisper,
    author = {Radford, Alec and Kim, Jong Wook and Xu, Tao and Brockman, Greg and McLeavey, Christine and Sutskever,
        Ilya},
    title = {Robust Speech Recognition via Large-Scale Weak Supervision},
    howpublished = {arXiv:2212.04356},
    year = {2022},
}"""

WAV2VEC = """@article{baevski2020wav2vec,
    author = {Baevski, Alexei and Zhou, Yuhao and Mohamed, Abdelrahman and Auli, Michael},
    title = {{wav2vec} 2.0: A Framework for Self-Supervised Learning of Speech Representations},
    journal = {Advances in Neural Information Processing Systems},
    volume = {33},
    year = {2020},
}"""

SEGMENTATION = """@inproceedings{plaquet2023powerset,
    author = {Plaquet, Alexis and Bredin, Hervé},
    title = {Powerset multi-class cross entropy loss for neural speaker diarization},
    booktitle = {Proc. INTERSPEECH 2023},
    year = {2023},
}"""

SPEAKER_ENCODER = """@inproceedings{wan2018generalized,
    author = {Wan, L. and Wang, Q. and Papir, A. and Lopez Moreno, I.},
    title = {Generalized End-to-End Loss for Speaker Verification},
    booktitle = {Proc. IEEE ICASSP},
    pages = {4879--4883},
    year = {2018},
}"""
