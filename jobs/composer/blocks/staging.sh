# A result replaces a file at home only if the job copied that file in, nobody has changed it since, and the job
# succeeded. Otherwise it is kept beside that file, as NAME.kept-JOB-NODE.
#
# Each node runs stage_node: it copies in, waits for the job's exit status, copies back, and removes its scratch.
# A version is a file's inode, size and times. These arrays hold one for each path:
#   origin    the file at home, as it was copied in
#   version   the file as it was last listed
#   settled   the file in scratch, as it needs no copying back
#   aside     the file in scratch, as it was kept beside the one at home
work_in_scratch() {
  export STAGE_HOME=$PWD STAGE_START=$(date +%s) STAGE_JOB STAGE_RUN STAGE_END
  export STAGE_STDOUT=$(readlink /proc/$$/fd/1) STAGE_STDERR=$(readlink /proc/$$/fd/2)
  read -r STAGE_JOB STAGE_RUN STAGE_END < <(stage_job)
  ((STAGE_RUN)) || rm -f ~/.cluster-portal/staging/"$STAGE_JOB"-*
  keep_on_nodes stage_node $(compgen -A function stage_)
  at_exit 'cd "$STAGE_HOME"'
  cd -P "$(stage_settings; echo "$scratch")/job-$STAGE_JOB" || exit
}

stage_node() {
  set +efu -o pipefail
  shopt -s lastpipe
  export LC_ALL=C
  stage_settings
  stage_names
  declare -gA origin=() version=() settled=() aside=()
  IFS=' ' keeper=$BASHPID format=%i:%s:%T@:%C@ stopped= shared= succeeded= status= early_copies=0
  folder=$scratch/job-$STAGE_JOB tag=$STAGE_JOB-$node
  ((STAGE_RUN == 0)) || tag+=-run$((STAGE_RUN + 1))
  record=~/.cluster-portal/staging/$tag
  trap 'stopped=1; trap "" TERM' TERM
  trap '' HUP INT PIPE USR1 USR2

  stage_in >&2 </dev/null || { echo failed; return; }
  echo ready
  until read -rt 1 status || [[ $? -le 128 || $status ]]; do
    [ "$shared" ] || stage_early >&2
  done
  [ "$shared" ] || stage_last >&2 || return
  echo done
}

stage_note() { printf '%s %s %s\0' "$1" "${2:--}" "$3" >&"$notes"; } # For the job's page, and for its next run.
stage_version() { find -L "${1:-$STAGE_HOME/$path}" -maxdepth 0 -printf "$format" 2>/dev/null; }
stage_is_untouched() { [ "$(stage_version)" = "${origin[$path]:-never}" ]; }
stage_leads_to_scratch() { [[ $(readlink -m "$1")/ = "$folder"/* ]]; }
stage_is_free() { [[ ! -e $1 && ! -L $1 ]]; }
stage_folder() { [ -d "$2/$1" ] || mkdir -p -m "7$(stat -Lc %03a "$1" | tail -c 3)" "$2/$1"; }

stage_list() { # Sets `paths` to whatever is not settled. A chmod changes only the last part of a version.
  paths=()
  find "$@" -name '*.portal-staging*' -prune -o ! -type p ! -type s -printf "$format\0%p\0" -ignore_readdir_race |
    while IFS= read -rd '' now && IFS= read -rd '' path; do
      version[$path]=$now before=${settled[$path]}
      [ "$now" != "$before" ] || continue
      if [ "${now%:*}" != "${before%:*}" ]; then
        paths+=("$path")
      elif stage_is_untouched && ! cmp -s "$path" "$STAGE_HOME/$path"; then
        paths+=("$path")
      fi
    done
}

# Copying in

stage_in() {
  stage_claim || return
  [ ! "$shared" ] || return 0
  if [ ! -f "$folder/.portal-staging" ]; then # A requeued job may find its earlier run's scratch.
    cd "$STAGE_HOME" && stage_inputs || { echo "Copying in failed, so nothing was run."; rm -rf "$folder"; return 1; }
  fi
  cd -P "$folder" || return
  folder=$PWD
  . ./.portal-staging || return
  exec {notes}>"$record" || return
  life=lasting # A scratch that is named or mounted by the job's number is deleted when the job ends.
  [[ $scratch/$(findmnt -no FSROOT -T .)/ != *[^[:alnum:]]"$job_id"[^[:alnum:]]* ]] || life=passing
  stage_note started "$STAGE_START" "$STAGE_HOME" || return
  stage_note "$life" "$node" "$folder" || return
  ((STAGE_RUN == 0)) || stage_resume
}

stage_claim() { # Nodes may share a disk. The one that makes the claim then stages for all of them.
  local claim=.portal-staging-$STAGE_START-$STAGE_RUN
  mkdir -p "${record%/*}" "$scratch" || return
  mkdir -m 700 "$folder" 2>/dev/null || [[ -O $folder && ! -L $folder ]] || { echo "Cannot make $folder"; return 1; }
  if ! mkdir "$folder/$claim" 2>/dev/null; then
    shared=1
    [ -d "$folder/$claim" ]
  elif ((STAGE_RUN == 0)) && [ "$(ls -A "$folder")" != "$claim" ]; then
    echo "$node:$folder is another job's"
    return 1
  fi
}

stage_is_not_home() {
  [[ $whole_home || ! $1 -ef ~ ]] || { echo "$1 is your whole home. Name what to copy in."; return 1; }
}

stage_copy_in() {
  local files=()
  for input; do
    stage_is_not_home "$input" || return
    if [[ $input/ = ./* ]]; then
      stage_gather "$input" || return
    else # What lies outside the job's folder comes in under its last name.
      cp -RL --preserve=timestamps "$input" "$folder" || return
    fi
  done
  if [ "$files" ]; then
    printf '%s\0' "${files[@]}" | xargs -0 cp -Lf --parents --preserve=timestamps -t "$folder" || return
  fi
  cd "$folder" && stage_list . || return
  for path in "${paths[@]}"; do settled[$path]=${version[$path]}; done
  declare -p origin settled | sed 's/^declare/& -g/' >.portal-staging || return
  sleep 1 # Some disks count whole seconds.
}

stage_gather() { # Makes an input's folders in scratch, and adds its files to `files`.
  stage_list -L "$1" \( -samefile "$folder" -o -name '*.kept-[0-9]*-*' ! -path "$1" \) -prune -o || return
  for path in "${paths[@]}"; do
    if [ -d "$path" ]; then
      stage_folder "$path" "$folder"
      continue
    fi
    stage_folder "${path%/*}" "$folder"
    [[ -f $path && ! $path -ef $STAGE_STDOUT && ! $path -ef $STAGE_STDERR && ! ${origin[$path]} ]] || continue
    origin[$path]=${version[$path]}
    files+=("$path")
  done
}

stage_resume() { # A requeued job takes up what its earlier runs sent home.
  local -A resumed=()
  ls -tr "${record%/*}/$STAGE_JOB"-* | while read -r run; do
    while IFS= read -rd '' note; do
      read -r kind was _ <<<"$note"
      path=${note#* * }
      case $kind in
        home) from=$STAGE_HOME/$path ;;
        kept) from=$STAGE_HOME/$path.kept-${run##*/} ;;
        *) continue ;;
      esac
      [[ -e $from || -L $from ]] || continue
      origin[$path]=$was
      stage_take_up "$from" || return
    done <"$run" || return
  done
}

stage_take_up() { # What a killed run could not send home stays if it is newer, and is otherwise kept beside.
  if [[ -e $path && $(stage_version "$path") != "${settled[$path]}" ]]; then
    [[ ! $path -nt $1 ]] || return 0
    [ "${resumed[$path]}" ] || cmp -s "$path" "$1" || stage_keep "$path" "$path.kept-$tag-unsent" || return
  fi
  resumed[$path]=1
  mkdir -p "${path%/*}" && cp -PT --remove-destination --preserve=timestamps "$1" "$path"
}

# Copying back

stage_early() { # Once before the time limit, and once when told to stop, in case the job is killed before its last copy.
  printf -v now '%(%s)T' -1
  local is_due=$((STAGE_END > 0 && now >= STAGE_END - margin && 2 * now >= STAGE_START + STAGE_END))
  ((stopped + is_due > early_copies)) || return 0
  early_copies=$((early_copies + 1))
  stage_out early
}

stage_last() {
  stage_wait_for_programs
  trap '' TERM
  [[ $status != 0 || $stopped ]] || succeeded=1
  find . -lname "$folder/*" -exec sh -c 'ln -sfnr "$(readlink "$0")" "$0"' {} \; # Links must work at home too.
  stage_out last
  stage_left || failed=1
  [ . -ef "$folder" ] || { echo "$node:$folder was deleted while the job ran"; failed=1; }
  [ -z "$missing" ] || echo "These are to be copied back, but are not in $node:$folder:$missing"
  if [[ ! $failed && (! $paths || ($discard && ! $missing)) ]]; then
    stage_remove
    return 0
  fi
  [[ $life = lasting || ! $paths ]] || stage_rescue || failed=1
  echo "Not everything was copied back. See $node:$folder"
  stage_note ended "${failed:+failed}"
  [ ! "$failed" ]
}

stage_wait_for_programs() { # They may still be saving their work.
  for ((tries = stopped ? 1500 : 10; tries > 0; tries--)); do
    [ "$(cd / && find /proc/[0-9]*/{cwd,fd} -maxdepth 1 ! -path "/proc/$keeper/*" \
      \( -lname "$folder" -o -lname "$folder/*" \) 2>/dev/null)" ] || break
    sleep 0.2
    ((tries % 5)) || stage_early
  done
}

stage_remove() {
  chmod -R u+rwX .
  rm -rf "$folder"
  stage_note removed
  if [[ $succeeded && ${#aside[@]} = 0 && $STAGE_RUN = 0 ]]; then rm "$record"; fi # There is nothing to report.
}

stage_rescue() { # The cluster is about to delete this scratch.
  local rescue=~/scratch.kept-$tag
  mkdir -m 700 "$rescue" || return
  printf '%s\0' "${paths[@]}" | xargs -0 cp -a --parents -t "$rescue" || return
  folder=$rescue
  stage_note rescued "$node" "$folder"
}

stage_left() {
  stage_list . -type d -o
  local listed=$?
  stage_note count "${#paths[@]}"
  for path in "${paths[@]:0:50}"; do stage_note left - "$path"; done
  return "$listed"
}

stage_pick() { # A link among named results stands for what it points to.
  results=() follow=-L
  for path; do
    [ ! -d "$path" ] || path=${path%/}/
    if [ -e "$path" ]; then results+=("$path"); else missing+=" $path"; fi
  done
}

stage_out() { # The argument is "early" or "last".
  results=(.) follow=-P missing= failed=
  read -r _ runs _ < <(stage_job)
  if ((runs > STAGE_RUN)); then
    succeeded= # All of it goes home, since the job is to run again, perhaps on another node.
  else
    stage_results
  fi
  stage_left
  paths=()
  [ -z "$results" ] || stage_list "${results[@]}" || failed=1
  [ "$1" = last ] || sleep 1
  local files=() links=() # Links go last, once it is known what became of their targets.
  for path in "${paths[@]}"; do
    if [ -L "$path" ]; then links+=("$path"); else files+=("$path"); fi
  done
  for path in "${files[@]}" "${links[@]}"; do
    stage_file "$1" || { failed=1; continue; }
    [ "$1" = early ] || settled[$path]=${version[$path]}
  done
}

stage_file() { # The copy is made in the file's own folder, to get that folder's group, and is named once it is whole.
  home=$STAGE_HOME/$path
  kept=$home.kept-$tag copy=${home%/*}/.portal-staging-$tag
  if [[ -d $path && ! -L $path ]]; then
    stage_folder "$path" "$STAGE_HOME"
    return
  elif stage_leads_to_scratch "${home%/*}"; then
    echo "$path was not copied back: ${home%/*} leads back into scratch"
    return 1
  elif [[ ${aside[$path]} = "${version[$path]}" && ! -L $path && -f $kept ]]; then
    copy=$kept # The early copy is still good.
  elif [ -f "$home" ] && cmp -s "$path" "$home" && ! stage_leads_to_scratch "$home"; then
    stage_note home "${origin[$path]}" "$path"
    return 0
  else
    stage_copy || return
  fi
  [ "$1" = last ] && stage_put_in_place || stage_put_aside "$1"
}

stage_copy() { # At home, a link to a file that was kept aside would lead to the other version, so it becomes a copy.
  local links=-P target
  [ ! -f "$path" ] || links=$follow
  if [[ -L $path && -f $path ]]; then
    IFS= read -rd '' target < <(readlink -ez "$path")
    [ ! "${aside[.${target#"$folder"}]}" ] || links=-L
  fi
  stage_folder "${path%/*}" "$STAGE_HOME"
  cp -T "$links" --remove-destination --preserve=timestamps "$path" "$copy" || { rm -f "$copy"; return 1; }
}

stage_put_in_place() { # Of two jobs that end together, only the one that makes the lock may try.
  local name=${home##*/} lock placed=
  lock=${home%/*}/${name:0:200}.portal-staging
  mkdir "$lock" 2>/dev/null || return
  if ln -PT "$copy" "$home" 2>/dev/null || stage_replace; then placed=1; fi
  rmdir "$lock"
  [ "$placed" ] || return
  rm -f "$copy"
  if [ ! "$succeeded" ]; then
    stage_note home "$(stage_version)" "$path"
  elif [ "${aside[$path]}" ]; then
    rm -f "$kept"
  fi
  return 0
}

stage_put_aside() {
  [ "$copy" = "$kept" ] || stage_keep "$copy" "$kept" || { rm -f "$copy"; return 1; }
  aside[$path]=${version[$path]}
  stage_note kept "${origin[$path]}" "$path"
  [ "$1" = early ] || echo "$path at home was not replaced. This job's version is $path.kept-$tag"
}

stage_replace() { # The name is free for a moment. If another program takes it then, all three versions are kept.
  local old=$kept-before
  [[ $succeeded && -w $home && ! -d $home && (! -L $home || -L $copy) ]] || return
  [ -L "$copy" ] || cp --attributes-only --preserve=mode,ownership "$home" "$copy"
  stage_is_free "$old" && stage_is_untouched && mv -nT "$home" "$old" || return
  if [[ $(stage_version "$old") = "${origin[$path]%:*}":* ]] && stage_rename "$copy" "$home"; then
    rm -f "$old"
    return 0
  fi
  stage_rename "$old" "$home" || echo "Another program has just made $path at home. What was there is ${old##*/}"
  return 1
}

stage_rename() { # It never replaces anything. ln is atomic on NFS too, but not every disk has hard links.
  if ln -PT "$1" "$2" 2>/dev/null; then rm -f "$1"; elif stage_is_free "$2"; then mv -nT "$1" "$2"; fi
  stage_is_free "$1"
}

stage_keep() { # Whatever has the name gets a number. mv --backup would replace what appears between its two renames.
  local number=0
  until stage_rename "$1" "$2"; do
    ! stage_is_free "$2" && ((++number < 100)) || return
    mv -nT "$2" "$2.~$number~" 2>/dev/null
  done
}
