/// Compiles a function a second time for processors with AVX2, and picks at run time. Baseline x86-64 has only narrow
/// vectors and cannot count bits. Both give the same results. It covers only what is inlined into the function.
macro_rules! wide {
    ($function:item) => {
        #[cfg_attr(
            all(feature = "server", target_arch = "x86_64"),
            multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))
        )]
        $function
    };
}

pub(crate) use wide;
