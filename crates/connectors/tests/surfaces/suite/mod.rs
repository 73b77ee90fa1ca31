//! What must hold on every platform. A platform's own module runs it with `surface_suite!`.

pub(crate) mod delivery;
pub(crate) mod forms;
pub(crate) mod people;
pub(crate) mod questions;
pub(crate) mod secrets;
pub(crate) mod widgets;

macro_rules! surface_suite {
    ($platform:ty) => {
        $crate::suite::surface_suite! { $platform:
            delivery: long_replies_are_split_with_controls_on_the_last_part markup_characters_arrive_as_written
                a_stream_is_edited_in_place_and_keeps_its_controls faults_lose_nothing_and_keep_the_order
                a_long_pause_holds_only_its_own_chat a_blocked_chat_gets_its_replies_later
                a_restart_delivers_what_was_behind a_repeated_event_runs_once the_token_is_never_shown
                replies_go_where_they_were_caused reminders_reach_people_where_they_are
                what_starts_in_the_app_never_speaks_in_a_room a_refused_message_comes_whole_or_is_accounted_for
                an_edit_is_answered_and_screened;
            forms: every_kind_of_field_is_asked_and_checked a_command_asks_only_for_what_is_missing
                a_form_answered_in_the_app_closes_in_the_chat a_form_for_a_room_is_filled_in_by_anyone;
            people: a_stranger_waits_for_the_owner an_admitted_room_is_heard_only_there
                a_room_sees_nothing_personal rooms_and_threads_are_conversations_of_their_own
                a_paired_person_can_sign_in new_and_agent_start_afresh an_admitted_room_lets_nobody_back_in
                a_time_zone_is_asked_for_once;
            questions: long_values_and_many_options_stay_reachable stale_and_repeated_taps_change_nothing
                only_the_person_asked_can_answer a_question_of_another_reaches_their_private_chat
                a_tap_is_acknowledged_before_the_handler_ends files_reach_only_those_who_are_asked;
            secrets: a_secret_asked_in_a_room_goes_through_a_private_link
                with_no_public_url_the_app_takes_it_through_a_port_forward
                a_form_takes_its_secret_on_the_secure_page a_pasted_key_is_deleted_and_not_stored;
            widgets: the_table_of_widgets_is_true every_marker_case_has_a_rendering task_cards_follow_their_tasks
                a_permission_card_shows_all_of_its_arguments files_become_attachments_and_other_media_gets_a_notice
                suggestions_are_used_once commands_are_in_the_menu_and_take_arguments a_failure_offers_a_retry;
        }
    };
    ($platform:ty: $($module:ident: $($test:ident)*;)*) => {
        $($(
            #[tokio::test]
            async fn $test() {
                $crate::suite::$module::$test::<$platform>().await;
            }
        )*)*
    };
}
pub(crate) use surface_suite;
