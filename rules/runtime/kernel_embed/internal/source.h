// Only maps that release 0.1.0 generated include this header.
#error "This map is from an older release than the runtime. Generate it again."
