hydro_lang::setup!();
