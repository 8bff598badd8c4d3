"""The works that this plugin's components follow, as BibTeX."""

BLAZEPOSE = """@misc{bazarevsky2020blazepose,
    author = {Bazarevsky, Valentin and Grishchenko, Ivan and Raveendran, Karthik and Zhu, Tyler and Zhang, Fan and
        Grundmann, Matthias},
    title = {{BlazePose}: On-device Real-time Body Pose tracking},
    howpublished = {arXiv:2006.10204},
    year = {2020},
}"""

BLAZEFACE = """@misc{bazarevsky2019blazeface,
    author = {Bazarevsky, Valentin and Kartynnik, Yury and Vakunov, Andrey and Raveendran, Karthik and Grundmann,
        Matthias},
    title = {{BlazeFace}: Sub-millisecond Neural Face Detection on Mobile {GPUs}},
    howpublished = {arXiv:1907.05047},
    year = {2019},
}"""

FACE_MESH = """@misc{kartynnik2019facial,
    author = {Kartynnik, Yury and Ablavatski, Artsiom and Grishchenko, Ivan and Grundmann, Matthias},
    title = {Real-time Facial Surface Geometry from Monocular Video on Mobile {GPUs}},
    howpublished = {arXiv:1907.06724},
    year = {2019},
}"""

PUPIL_TRACKING = """@misc{ablavatski2020pupil,
    author = {Ablavatski, A. and Vakunov, A. and Grishchenko, I. and Raveendran, K. and Zhdanovich, M.},
    title = {Real-time Pupil Tracking from Monocular Video for Digital Puppetry},
    howpublished = {arXiv:2006.11341},
    year = {2020},
}"""

HAND_TRACKING = """@misc{zhang2020hands,
    author = {Zhang, Fan and Bazarevsky, Valentin and Vakunov, Andrey and Tkachenka, Andrei and Sung, George and
        Chang, Chuo-Ling and Grundmann, Matthias},
    title = {{MediaPipe Hands}: On-device Real-time Hand Tracking},
    howpublished = {arXiv:2006.10214},
    year = {2020},
}"""
