"""Common NVIDIA models, for `check --gpu` and typo hints, which have no card to query."""

ARCHES = {
    "V100": "sm_70",
    "T4": "sm_75",
    **dict.fromkeys(["A30", "A100", "A800"], "sm_80"),
    **dict.fromkeys(["A10", "A10G", "A40", "RTX A6000", "RTX 3090"], "sm_86"),
    **dict.fromkeys(["L4", "L40", "L40S", "RTX 4090"], "sm_89"),
    **dict.fromkeys(["H20", "H100", "H200", "H800", "GH200"], "sm_90"),
    **dict.fromkeys(["B200", "GB200"], "sm_100"),
    **dict.fromkeys(["B300", "GB300"], "sm_103"),
    "RTX 5090": "sm_120",
}
