# fish completion for stacktop. The options and formats are read from `stacktop --help`.

function __stacktop_has_command
    contains -- -- (commandline -opc)
end

function __stacktop_command
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))
end

complete -c stacktop -f
complete -c stacktop -n __stacktop_has_command -a '(__stacktop_command)'

# A description that does not fit beside its option is on the next line.
for line in (stacktop --help | string collect | string replace -ar '\n {3,}' '   ')
    set -l found (string match -r -- '^  (?:-(?<letter>.), )?--(?<name>[a-z-]+) (?<value>\S*) *(?<help>.*)' $line)
    or continue
    set -l spec -l $name -d $help
    test -n "$letter"; and set -a spec -s $letter
    switch $name:$value
        case '*:'
        case '*:FILE' '*:PATH'
            set -a spec -rF
        case 'pid:*'
            set -a spec -xa '(__fish_complete_pids)'
        case 'name:*'
            set -a spec -xa '(__fish_complete_proc)'
        case 'user:*'
            set -a spec -xa '(__fish_complete_users)'
        case 'event:*'
            set -a spec -xa '(stacktop --list-events | string replace -rf "^([^#\s]+).*" \'$1\')'
        case 'unwind:*'
            set -a spec -xa 'auto dwarf fp none'
        case 'format:*'
            set -a spec -xa '(stacktop --help | string replace -rf "^  (\w\S*) +\.\S+ +" \'$1\t\')'
        case '*'
            set -a spec -x
    end
    complete -c stacktop -n 'not __stacktop_has_command' $spec
end
