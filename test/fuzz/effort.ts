const { FUZZ_SEED = "1", FUZZ_EFFORT = "1" } = process.env;

/** Settings for `fc.assert`. `FUZZ_SEED=7 FUZZ_EFFORT=50 npx vitest run fuzz` searches elsewhere, and for longer. */
export const runs = (count: number) => ({ seed: Number(FUZZ_SEED), numRuns: count * Number(FUZZ_EFFORT) });

export const isThorough = Number(FUZZ_EFFORT) > 1;
