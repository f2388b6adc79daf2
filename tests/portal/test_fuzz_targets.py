from benchmarks.fuzz.targets import targets


def test_every_fuzz_target_has_seeds_and_its_properties_hold_of_them(db):
    for name, target in targets().items():
        assert any(target.seeds), name
        for seed in dict.fromkeys([b"", *target.seeds]):
            target.check(seed)
