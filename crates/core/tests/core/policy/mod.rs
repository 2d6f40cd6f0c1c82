mod defaults;
mod loading;
mod overrides;
mod peers;
mod rules;
