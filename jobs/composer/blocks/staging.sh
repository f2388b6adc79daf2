# A result replaces a file at home only if the job copied that file in, nobody has changed it since, and the job
# succeeded. Otherwise it is kept beside that file, as NAME.kept-JOB-NODE. A version is a file's inode, size and times.
# `origin` holds the versions that were copied from home, and `settled` those in scratch that need no copying back.
work_in_scratch() {
  export STAGE_HOME=$PWD STAGE_START=$(date +%s) STAGE_JOB STAGE_RUN STAGE_END
  export STAGE_STDOUT=$(readlink /proc/$$/fd/1) STAGE_STDERR=$(readlink /proc/$$/fd/2)
  read -r STAGE_JOB STAGE_RUN STAGE_END < <(stage_job)
  ((STAGE_RUN)) || rm -f ~/.cluster-portal/staging/"$STAGE_JOB"-*
  keep_on_nodes stage_node $(compgen -A function stage_)
  at_exit 'cd "$STAGE_HOME"'
  cd -P "$(stage_settings; echo "$scratch")/job-$STAGE_JOB" || exit
}

stage_node() { # Runs on each node for as long as the job does.
  set +efu -o pipefail; shopt -s lastpipe; export LC_ALL=C; stage_settings; stage_names
  declare -gA origin=() settled=() version=() aside=()
  IFS=' ' keeper=$BASHPID format=%i:%s:%T@:%C@ folder=$scratch/job-$STAGE_JOB tag=$STAGE_JOB-$node
  stopped= shared= succeeded= status= passes=0
  trap 'stopped=1; trap "" TERM' TERM; trap '' HUP INT PIPE USR1 USR2
  ((STAGE_RUN == 0)) || tag+=-run$((STAGE_RUN + 1)); record=~/.cluster-portal/staging/$tag
  stage_in >&2 </dev/null && echo ready || { echo failed; return; }
  until read -rt 1 status || [[ $? -le 128 || $status ]]; do [ "$shared" ] || stage_early >&2; done
  [ "$shared" ] || stage_last >&2 || return; echo done
}

stage_note() { printf '%s %s %s\0' "$1" "${2:--}" "$3" >&"$notes"; } # For the job's page, and for its next run.
stage_version() { find -L "${1:-$STAGE_HOME/$path}" -maxdepth 0 -printf "$format" 2>/dev/null; }
stage_is_untouched() { [ "$(stage_version)" = "${origin[$path]:-never}" ]; }
stage_list() { # Sets `paths` to whatever is not settled. A chmod changes only the last part of a version.
  paths=()
  find "$@" -name '*.portal-staging*' -prune -o ! -type p ! -type s -printf "$format\0%p\0" -ignore_readdir_race |
    while IFS= read -rd '' now && IFS= read -rd '' path; do
      version[$path]=$now before=${settled[$path]}
      if [ "$now" = "$before" ]; then continue
      elif [ "${now%:*}" != "${before%:*}" ]; then paths+=("$path")
      elif stage_is_untouched && ! cmp -s "$path" "$STAGE_HOME/$path"; then paths+=("$path"); fi
    done
}

stage_in() { # Nodes may share a disk. The one that makes the claim then stages for all of them.
  local claim=.portal-staging-$STAGE_START-$STAGE_RUN
  mkdir -p "${record%/*}" "$scratch" || return
  mkdir -m 700 "$folder" 2>/dev/null || [[ -O $folder && ! -L $folder ]] || { echo "Cannot make $folder"; return 1; }
  mkdir "$folder/$claim" 2>/dev/null || { shared=1; [ -d "$folder/$claim" ]; return; }
  ((STAGE_RUN)) || [ "$(ls -A "$folder")" = "$claim" ] || { echo "$node:$folder is another job's"; return 1; }
  [ -f "$folder/.portal-staging" ] || { cd "$STAGE_HOME" && stage_inputs; } || { rm -rf "$folder"; return 1; }
  cd -P "$folder" && folder=$PWD && . ./.portal-staging && exec {notes}>"$record" || return
  life=lasting # A scratch that is named or mounted by the job's number is deleted when the job ends.
  [[ $scratch/$(findmnt -no FSROOT -T .)/ != *[^[:alnum:]]"$job_id"[^[:alnum:]]* ]] || life=passing
  stage_note started "$STAGE_START" "$STAGE_HOME" && stage_note "$life" "$node" "$folder" || return
  ((STAGE_RUN == 0)) || stage_resume
}

stage_is_not_home() {
  [[ $whole_home || ! $1 -ef ~ ]] || { echo "$1 is your whole home. Name what to copy in."; return 1; }
}

stage_copy_in() { # What lies outside the job's folder comes in under its last name.
  local files=()
  for input; do
    stage_is_not_home "$input" || return
    [[ $input/ = ./* ]] || { cp -RL --preserve=timestamps "$input" "$folder" && continue; return 1; }
    stage_list -L "$input" \( -samefile "$folder" -o -name '*.kept-[0-9]*-*' ! -path "$input" \) -prune -o || return
    for path in "${paths[@]}"; do
      [[ ! -d $path && ! -d $folder/${path%/*} ]] && stage_folder "${path%/*}" "$folder"
      [[ -d $path ]] && stage_folder "$path" "$folder"
      [[ -f $path && ! $path -ef $STAGE_STDOUT && ! $path -ef $STAGE_STDERR && ! ${origin[$path]} ]] || continue
      origin[$path]=${version[$path]} files+=("$path")
    done
  done
  [ -z "$files" ] || printf '%s\0' "${files[@]}" |
    xargs -0 cp -Lf --parents --preserve=timestamps -t "$folder" || return
  cd "$folder" && stage_list . && for path in "${paths[@]}"; do settled[$path]=${version[$path]}; done &&
    declare -p origin settled | sed 's/^declare/& -g/' >.portal-staging && sleep 1 # Some disks count whole seconds.
}

stage_folder() { [ -d "$2/$1" ] || mkdir -p -m "7$(stat -Lc %03a "$1" | tail -c 3)" "$2/$1"; }
stage_resume() { # A requeued job takes up what its earlier runs sent home, unless it has newer still in scratch.
  ls -tr "${record%/*}/$STAGE_JOB"-* | while read -r run; do
    while IFS= read -rd '' note; do
      read -r kind was _ <<<"$note"; path=${note#* * }
      case $kind in
        home) from=$STAGE_HOME/$path ;;
        kept) from=$STAGE_HOME/$path.kept-${run##*/} ;;
        *) continue ;;
      esac
      [[ -e $from || -L $from ]] || continue
      origin[$path]=$was; [[ $path -nt $from && $(stage_version "$path") != "${settled[$path]}" ]] && continue
      mkdir -p "${path%/*}" && cp -PT --remove-destination --preserve=timestamps "$from" "$path" || return
    done <"$run" || return
  done
}

stage_early() { # Before the time limit, and when told to stop, in case the job is killed before its last copy.
  printf -v now '%(%s)T' -1
  local is_due=$((STAGE_END > 0 && now >= STAGE_END - margin && 2 * now >= STAGE_START + STAGE_END))
  ((stopped + is_due > passes && ++passes)) && stage_out early
}

stage_last() {
  for ((tries = stopped ? 1500 : 10; tries > 0; tries--)); do # Programs may still be saving their work.
    [ "$(cd / && find /proc/[0-9]*/{cwd,fd} -maxdepth 1 ! -path "/proc/$keeper/*" \
      \( -lname "$folder" -o -lname "$folder/*" \) 2>/dev/null)" ] || break
    sleep 0.2; ((tries % 5)) || stage_early
  done
  trap '' TERM; [[ $status = 0 && ! $stopped ]] && succeeded=1
  find . -lname "$folder/*" -exec sh -c 'ln -sfnr "$(readlink "$0")" "$0"' {} \;
  stage_out last; stage_left && [ -f .portal-staging ] || failed=1
  if [[ ! $failed && (! $paths || ($discard && ! $missing)) ]]; then
    chmod -R u+rwX .; rm -rf "$folder"; stage_note removed
    [[ ! $succeeded || ${#aside[@]} != 0 || $STAGE_RUN != 0 ]] || rm "$record"; return 0
  fi
  if [[ $life = passing && $paths ]]; then # The cluster is about to delete this scratch.
    rescue=~/scratch.kept-$tag
    mkdir -m 700 "$rescue" && printf '%s\0' "${paths[@]}" | xargs -0 cp -a --parents -t "$rescue" &&
      folder=$rescue && stage_note rescued "$node" "$folder" || failed=1
  fi
  echo "Not everything was copied back. See $node:$folder"; stage_note ended "${failed:+failed}"; [ ! "$failed" ]
}

stage_left() {
  stage_list . -type d -o; local listed=$?
  stage_note count "${#paths[@]}"; for path in "${paths[@]:0:50}"; do stage_note left - "$path"; done; return "$listed"
}

stage_pick() { # A link among named results stands for what it points to.
  results=() follow=-L
  for path; do [ -d "$path" ] && path=${path%/}/; [ -e "$path" ] && results+=("$path") || missing=1; done
}

stage_out() { # All of it goes home if the job is to run again, perhaps on another node.
  results=(.) follow=-P missing= failed=; read -r _ runs _ < <(stage_job)
  if ((runs > STAGE_RUN)); then succeeded=; else stage_results; fi
  stage_left; paths=()
  [ -z "$results" ] || stage_list "${results[@]}" || failed=1
  [ "$1" = last ] || sleep 1
  for path in "${paths[@]}"; do
    if ! stage_file "$1"; then failed=1; elif [ "$1" = last ]; then settled[$path]=${version[$path]}; fi
  done
}

stage_file() { # The copy is made in the file's own folder, to get that folder's group, and is named once it is whole.
  home=$STAGE_HOME/$path; kept=$home.kept-$tag copy=${home%/*}/.portal-staging-$tag
  if [[ -d $path && ! -L $path ]]; then stage_folder "$path" "$STAGE_HOME"; return; fi
  if [[ ${aside[$path]} = "${version[$path]}" && ! -L $path && -f $kept ]]; then copy=$kept
  elif [[ ! -f $home ]] || ! cmp -s "$path" "$home"; then
    [ -f "$path" ] && links=$follow || links=-P; stage_folder "${path%/*}" "$STAGE_HOME"
    cp -T "$links" --remove-destination --preserve=timestamps "$path" "$copy" || { rm -f "$copy"; return 1; }
  else stage_note home "${origin[$path]}" "$path"; return 0; fi
  if [ "$1" = last ] && { ln -PT "$copy" "$home" 2>/dev/null || stage_replace; }; then
    rm -f "$copy"; [ "$succeeded" ] || stage_note home "$(stage_version)" "$path"
    [[ ! $succeeded || ! ${aside[$path]} ]] || rm -f "$kept"; return 0
  fi
  [ "$copy" = "$kept" ] || mv -Tf --backup=numbered "$copy" "$kept" || { rm -f "$copy"; return 1; }
  aside[$path]=${version[$path]}; stage_note kept "${origin[$path]}" "$path"
  [ "$1" = early ] || echo "$path at home was not replaced. This job's version is $path.kept-$tag"
}

stage_replace() { # Of two jobs that end together, only the one that makes the lock may try.
  local lock=$home.portal-staging old=$home.portal-staging-$tag replaced=
  [[ $succeeded && -w $home && ! -d $home && (! -L $home || -L $copy) ]] && mkdir "$lock" 2>/dev/null || return
  [ -L "$copy" ] || cp --attributes-only --preserve=mode,ownership "$home" "$copy"
  if stage_is_untouched && mv -Tf --backup=simple --suffix=".portal-staging-$tag" "$copy" "$home"; then
    if [[ $(stage_version "$old") = "${origin[$path]%:*}":* ]]; then replaced=1; rm -f "$old"
    else mv -T "$home" "$copy" && ln -PT "$old" "$home" && rm -f "$old"; fi # It was edited at that very moment.
  fi
  rmdir "$lock"; [ "$replaced" ]
}
