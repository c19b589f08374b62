//! Makes a [`Crash`] of what was printed, or rejects it as some other program's.

mod frames;
mod ownership;

use crate::limits::{self, Limit};
use crate::printed::Printed;
use crate::{Compiler, Crash, Frame, Kind, command, function, pass, rust, symbol, toolchain, wording};

pub(crate) fn crash(mut printed: Printed, limits: &mut Vec<Limit>) -> Option<Crash> {
    if !ownership::is_compiler_crash(&printed) {
        tracing::debug!("skipped what starts at line {}: nothing shows that a compiler crashed there", printed.line);
        return None;
    }
    let quoted = printed.take_quoted();
    let arguments = printed.command.as_deref().map(command::words).unwrap_or_default();
    let program = arguments.first().map(String::as_str);
    let (tool, version) = (tool(&printed, program), version(&printed, program));
    let has_message = printed.message.as_ref().is_some_and(|message| message.kind != Kind::Signal);
    let (frames, kind_in_stack) = frames::normalise(printed.stack.frames, has_message);
    let is_rustc_itself = tool.as_deref() == Some("rustc") && !has_message && is_in_rustc(&frames);
    let compiler = if is_rustc_itself { Compiler::Rustc } else { printed.compiler };

    let is_bare_notice = printed.has_notice && printed.message.is_none();
    let message = printed.message.unwrap_or_default();
    let mut text = message.text.filter(|text| !text.is_empty());
    if let Some(text) = text.as_mut().filter(|text| text.len() > limits::MESSAGE_BYTES) {
        text.truncate(text.floor_char_boundary(limits::MESSAGE_BYTES));
        Limit::MessageLength.record(limits);
    }
    let pass_in_stack = pass::from_frames(&frames).map(str::to_owned).or(printed.stack.modelled_pass);
    let pass_in_stack = pass_in_stack.filter(|class| pass::pass_key(class) != "verify");
    let installed = program.filter(|_| compiler == Compiler::Gcc).and_then(toolchain::gccs_target_and_version);
    let (crash_files, reproducers): (Vec<_>, Vec<_>) =
        printed.attachments.into_iter().partition(|path| path.contains("DiagnosticReports"));
    Some(Crash {
        line: printed.line,
        compiler,
        kind: if is_bare_notice {
            Kind::Assertion
        } else if message.kind == Kind::Signal {
            kind_in_stack.unwrap_or_default()
        } else {
            message.kind
        },
        message: text,
        from_verifier: message.from_verifier,
        verifier_line: message.verifier_line,
        source_file: message.path.as_deref().map(|path| toolchain::file_name(path).to_owned()),
        source_line: message.line,
        source_function: message.function.as_deref().and_then(symbol::plain_name),
        source_types: message.function.as_deref().and_then(wording::template_arguments),
        source_signature: message.function,
        pass: pass::innermost(&printed.entries).or(printed.failed_pass).or(message.running_pass),
        inferred_pass: message.blamed_pass.or(pass_in_stack).or_else(|| pass::from_command(&arguments)),
        entries: printed.entries,
        frames,
        command: printed.command,
        other_inputs: message.input.into_iter().chain(printed.inputs).collect(),
        folder: printed.left_folder.or(printed.entered_folder),
        is_silent: printed.is_silent,
        has_plugin: printed.has_plugin,
        is_bus_error: printed.is_bus_error,
        tool,
        version: version.filter(|_| compiler == Compiler::Llvm),
        version_line: message
            .version_line
            .or(printed.version_line)
            .or(installed.map(|(_, version)| format!("gcc {version}"))),
        target: toolchain::target_of(&arguments)
            .or(message.target)
            .or(installed.map(|(target, _)| target.to_owned()))
            .or(printed.target)
            .or(printed.announced_target)
            .filter(|_| compiler != Compiler::Rustc),
        report_to: printed.report_to,
        reproducers,
        crash_file: crash_files.into_iter().next(),
        disclaimer: printed.disclaimer,
        diagnosed_at: message.diagnosed_at,
        diagnosed_in: message.diagnosed_in,
        quoted,
    })
}

/// Whether a signal struck rustc's own code, and not LLVM's. With no frames, it may have been either.
fn is_in_rustc(frames: &[Frame]) -> bool {
    let owner = |frame: &Frame| {
        let (name, module) =
            (frame.function.as_deref().unwrap_or_default(), frame.module.as_deref().unwrap_or_default());
        if function::is_in_compiler_namespace(name) || module.starts_with("libLLVM") {
            return Some(Compiler::Llvm);
        }
        rust::is_in_compiler(name).then_some(Compiler::Rustc)
    };
    frames.iter().find_map(owner) == Some(Compiler::Rustc)
}

fn tool(printed: &Printed, program: Option<&str>) -> Option<String> {
    if let Some(only) = printed.compiler.tool() {
        return Some(only.to_owned());
    }
    let asserting = printed.message.as_ref().and_then(|message| message.program.as_deref());
    let programs = [program, asserting, printed.program.as_deref(), printed.announced_program.as_deref()];
    let mut programs = programs.into_iter().flatten();
    let is_a_name = |tool: &String| {
        !tool.is_empty() && tool.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte))
    };
    programs
        .clone()
        .find_map(toolchain::known_family)
        .or_else(|| printed.failed_tool.clone())
        .or_else(|| printed.stack.program())
        .or_else(|| programs.next().map(|program| toolchain::program_name(program).to_owned()))
        .filter(is_a_name)
        .or_else(|| printed.stack.program_by_code())
        .or_else(|| printed.driver.as_deref().filter(|_| !printed.has_failed).and_then(toolchain::known_family))
}

fn version(printed: &Printed, program: Option<&str>) -> Option<String> {
    let in_program_path = program.or(printed.driver.as_deref()).and_then(toolchain::version_in_path);
    let in_paths = [printed.stack.version.clone(), in_program_path].into_iter().flatten().max_by_key(String::len);
    // An earlier banner may be of another compiler, such as the one that built this one.
    let has_same_major = |announced: &String| {
        in_paths.as_ref().is_some_and(|found| found.split('.').next() == announced.split('.').next())
    };
    printed.version.clone().or(printed.announced_version.clone().filter(has_same_major)).or(in_paths)
}
